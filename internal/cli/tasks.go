package cli

type tasksCommand struct {
	Selfplay selfplayCommand    `cmd:"" help:"Have a model propose questions for given answers, and then solve them."`
	Synth    tasksSynthCommand  `cmd:"" help:"Make multi-hop questions from a file of triples."`
	Export   tasksExportCommand `cmd:"" help:"Write a search agent's correct trajectories for fine-tuning."`
}
