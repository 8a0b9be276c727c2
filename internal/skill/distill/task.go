package distill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/skill"
)

// A Task is a row for the agent to attempt. The agent sees its Prompt and its Files, and nothing of its Group.
type Task struct {
	Group  *assay.Group
	Prompt []assay.Message
	Files  map[string]string
}

// maxTaskBytes bounds the files that one row names.
const maxTaskBytes = 32 << 20

// ReadTasks reads a file of rows that need no responses, and says why it rejects
// any. Each poser adds to what the agent is told and given.
func ReadTasks(ctx context.Context, name string, opts dataset.Options, posers []reward.Poser) (tasks []*Task, rejected []string, err error) {
	opts.Adapter = dataset.Unanswered{"files"}
	reader, err := dataset.Open(name, opts)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	for g, err := range reader.Groups() {
		if row, ok := errors.AsType[*assay.RowError](err); ok {
			rejected = append(rejected, fmt.Sprintf("%s: %v", name, row))
			continue
		} else if err != nil {
			return nil, nil, err
		}
		t := &Task{Group: g, Prompt: slices.Clone(g.Prompt), Files: map[string]string{}}
		if err := t.prepare(ctx, name, posers); ctx.Err() != nil {
			return nil, nil, ctx.Err()
		} else if err != nil {
			rejected = append(rejected, fmt.Sprintf("%s: task %s: %v", name, g.ID, err))
			continue
		}
		tasks = append(tasks, t)
	}
	return tasks, rejected, nil
}

func (t *Task) prepare(ctx context.Context, input string, posers []reward.Poser) error {
	if len(t.Prompt) == 0 {
		return errors.New("it has no prompt; name the column with --map prompt=COLUMN")
	}
	if err := t.readFiles(input); err != nil {
		return fmt.Errorf("files: %w", err)
	}
	for _, poser := range posers {
		text, files, err := poser.Pose(ctx, t.Group)
		if err != nil {
			return err
		}
		t.Prompt[len(t.Prompt)-1].Content += "\n\n" + text
		maps.Copy(t.Files, files)
	}
	return nil
}

// readFiles reads what the row names, from the input's folder and nowhere else.
func (t *Task) readFiles(input string) error {
	field, _ := t.Group.Field("files")
	if reward.Absent(field) {
		return nil
	}
	names, isList := reward.Structured(field).([]any)
	if !isList {
		names = []any{field}
	}
	root, err := os.OpenRoot(filepath.Dir(input))
	if err != nil {
		return err
	}
	defer root.Close()
	self, _ := os.Stat(input)
	left := int64(maxTaskBytes)
	for _, value := range names {
		name, _ := value.(string)
		if name = path.Clean(name); skill.CheckPath(name) != nil {
			return fmt.Errorf("%s is not a path inside the folder of the tasks", reward.Excerpt(fmt.Sprint(value)))
		}
		info, err := root.Stat(name)
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a plain file", name)
		case os.SameFile(info, self):
			return fmt.Errorf("%s holds the references, which the agent must not see", name)
		case info.Size() > left:
			return fmt.Errorf("a task's files may hold at most %d MiB", maxTaskBytes>>20)
		}
		f, err := root.Open(name)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(f, left))
		if f.Close(); err != nil {
			return err
		}
		t.Files[name], left = string(data), left-int64(len(data))
	}
	return nil
}

// secrets returns the texts in a reference that would give the answer away. In
// an object, what the prompt holds too is a setting rather than an answer.
func (t *Task) secrets(reference any, inObject bool) (secrets []string) {
	switch v := reward.Structured(reference).(type) {
	case []any:
		for _, item := range v {
			secrets = append(secrets, t.secrets(item, inObject)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			secrets = append(secrets, t.secrets(v[key], true)...)
		}
	default:
		text, ok := reward.Text(v)
		if ok && (!inObject || !slices.ContainsFunc(t.Prompt, func(m assay.Message) bool { return quotes(m.Content, text) })) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
