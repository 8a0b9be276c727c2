package cli

type agentCommand struct {
	Run     agentRunCommand     `cmd:"" help:"Have a model search and answer with citations, with or without step rubrics."`
	Branch  agentBranchCommand  `cmd:"" help:"Collect the branching points that train a generator of step rubrics."`
	Predict agentPredictCommand `cmd:"" help:"Predict each user's next message, from a bounded memory."`
}
