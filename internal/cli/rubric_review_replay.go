package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/rubric"
	"github.com/assay/assay/internal/rubric/review"
	"github.com/assay/assay/internal/settings"
)

type reviewReplayCommand struct {
	Folder string `arg:"" placeholder:"DIR" help:"A review's folder."`
}

func (*reviewReplayCommand) Help() string {
	return `It applies decisions.txt to start.txt, and prints the rubric; the hash goes to standard error. The exit code is 4 if that is not the hash in check.json.

Example:

  assay rubric review replay review > rubric.txt`
}

func (c *reviewReplayCommand) Run() error {
	folder := reviewFolder(c.Folder)
	text, err := folder.read(reviewStart)
	if err != nil {
		return usagef("%w; give a folder that `assay rubric review` wrote", err)
	}
	start := rubric.ParseGuideline(settings.Text(text))
	_, edited, err := folder.decide(start)
	if err != nil {
		return err
	}
	status := "It has not been checked."
	if log, err := folder.read(reviewLog); !errors.Is(err, os.ErrNotExist) {
		var check review.Check
		if err == nil {
			err = json.Unmarshal([]byte(settings.Text(log)), &check)
		}
		if err != nil {
			return usagef("%s: %w; `assay rubric review check` writes it afresh", folder.path(reviewLog), err)
		}
		if check.Hash != edited.Hash() {
			return finding(fmt.Sprintf("the decisions give the rubric %s, and the one that was checked is %s; check them again", edited.Hash(), prose.Printable(check.Hash)))
		}
		status = "It is the one that was checked, with the verdict " + prose.Printable(check.Verdict) + "."
	}
	fmt.Fprintf(os.Stderr, "The decisions give the rubric %s, from %s.\n%s\n", edited.Hash(), start.Hash(), status)
	_, err = fmt.Print(edited)
	return err
}
