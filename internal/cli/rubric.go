package cli

type rubricCommand struct {
	Refine   rubricRefineCommand   `cmd:"" help:"Improve a judge's rubric or guideline from its misses on labelled data."`
	Generate rubricGenerateCommand `cmd:"" help:"Write a rubric for each query, from what models agree on and passages say."`
	Review   rubricReviewCommand   `cmd:"" help:"Cluster a judge's misses by cause, decide on edits yourself, and check them."`
}
