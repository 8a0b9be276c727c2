package cli

type tasksCommand struct {
	Selfplay selfplayCommand `cmd:"" help:"Have a model propose questions for given answers, and then solve them."`
}
