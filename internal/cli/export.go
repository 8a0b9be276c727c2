package cli

type exportCommand struct {
	SFT        exportSFTCommand        `cmd:"" name:"sft" help:"Write a run's best rollouts, for fine-tuning."`
	Pairs      exportPairsCommand      `cmd:"" help:"Write a run's best and worst rollouts as preference pairs."`
	Teacher    exportTeacherCommand    `cmd:"" help:"Write a teacher's traces that agree with the labels, to train a small judge."`
	Curriculum exportCurriculumCommand `cmd:"" help:"Sample a grading judge, and write one stage of its training by difficulty."`
	Targets    exportTargetsCommand    `cmd:"" help:"Write a grading judge's probabilities, to distil it into a small one."`
}
