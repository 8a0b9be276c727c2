package custom

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
)

const (
	// replyMark starts a reply. Any other line on the channel is part of a stack.
	replyMark = "\x1e"
	// grace is how long a worker has to end by itself: past its timeout, when
	// it writes its stack, or once its input is closed.
	grace = 3 * time.Second

	maxReplyBytes = 256 << 20
	maxStackBytes = 8 << 10
	maxPrintBytes = 4 << 10
)

// A worker is one Python process, which makes one call at a time. Its other
// half is worker/assay_serve.py.
type worker struct {
	about   description
	timeout time.Duration

	cmd     *exec.Cmd
	input   io.WriteCloser
	replies chan []byte
	// ended is closed once the process and its children are gone.
	ended chan struct{}
	// stack is what has come since the last reply. Read it after ended.
	stack []byte
}

type reply struct {
	About  description
	Error  string
	Scores []assay.Score
}

// A death is a worker's end in the middle of an exchange.
type death struct {
	hung          bool
	status, stack string
}

func (d *death) Error() string { return "the worker ended: " + d.status }

// spawn starts a worker, and hands each line that it prints to printed.
func spawn(cmd *exec.Cmd, timeout time.Duration, printed func([]byte)) (_ *worker, err error) {
	w := &worker{timeout: timeout, cmd: cmd, replies: make(chan []byte, 1), ended: make(chan struct{})}
	channel, prints := &lineWriter{limit: maxReplyBytes, emit: w.receive}, &lineWriter{limit: maxPrintBytes, emit: printed}
	cmd.Stdout, cmd.Stderr = channel, prints
	cmd.WaitDelay = time.Second // Its children may hold the pipes open.
	isolate(cmd)
	if w.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(w.ended)
		_ = cmd.Wait() // ProcessState has the outcome.
		killOrphans(cmd.Process)
		channel.flush()
		prints.flush()
	}()
	return w, nil
}

func (w *worker) receive(line []byte) {
	if message, ok := bytes.CutPrefix(line, []byte(replyMark)); ok {
		w.stack = nil
		select {
		case w.replies <- bytes.Clone(message):
		default: // Nobody asked for a second one.
		}
	} else if len(w.stack)+len(line) < maxStackBytes && !bytes.Contains(line, []byte(`File "<assay>"`)) {
		w.stack = append(append(w.stack, line...), '\n')
	}
}

// score makes one call about n rollouts. A hang or a crash makes them missing.
func (w *worker) score(ctx context.Context, arguments map[string]any, n int) ([]assay.Score, error) {
	r, err := w.exchange(ctx, arguments, w.timeout+grace)
	d, died := errors.AsType[*death](err)
	if !died {
		return r.Scores, err
	}
	score := assay.Missing("function crashed", "its process ended with "+d.status)
	if d.hung {
		score = assay.Missing("function timed out", fmt.Sprintf("no result within %v; raise timeout if it needs longer", w.timeout))
	}
	if d.stack != "" {
		score.Evidence = assay.Evidence{"traceback": d.stack}
	}
	return slices.Repeat([]assay.Score{score}, n), nil
}

// exchange sends a request and waits for its reply. After any error the worker is dead.
func (w *worker) exchange(ctx context.Context, request map[string]any, patience time.Duration) (r reply, err error) {
	line := append(jsonx.Append(nil, request), '\n')
	// A write fails only if the worker has ended, and blocks only until it is killed.
	go func() { _, _ = w.input.Write(line) }()
	var message []byte
	select {
	case message = <-w.replies:
	case <-w.ended:
		if len(w.replies) == 0 {
			return r, w.death(false)
		}
		message = <-w.replies
	case <-time.After(patience):
		w.kill()
		return r, w.death(true)
	case <-ctx.Done():
		w.kill()
		return r, ctx.Err()
	}
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.UseNumber()
	if err := decoder.Decode(&r); err != nil {
		w.kill()
		return r, &death{status: "a garbled reply"}
	}
	return r, nil
}

func (w *worker) death(killed bool) *death {
	stack := strings.TrimSpace(string(w.stack))
	// That is how faulthandler heads the stack of a call that ran out of time.
	hung := killed || strings.Contains("\n"+stack, "\nTimeout (")
	return &death{hung: hung, status: w.cmd.ProcessState.String(), stack: stack}
}

func (w *worker) dead() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

// kill ends the worker and its children at once.
func (w *worker) kill() {
	if !w.dead() {
		killTree(w.cmd.Process)
	}
	<-w.ended
}

// stop lets an idle worker run its exit handlers.
func (w *worker) stop() {
	w.input.Close()
	select {
	case <-w.ended:
	case <-time.After(grace):
		w.kill()
	}
}
