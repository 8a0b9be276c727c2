package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/llm/mock"
)

// serve measures `assay serve` with the store on. The clients run in this
// process, on the same cores.
func serve(s *session) error {
	path, err := referenceFile("math-rollouts", "cases.jsonl")
	if err != nil {
		return err
	}
	rows, err := readLines[mathRow](path)
	if err != nil {
		return err
	}
	server, err := s.startServer("math-concise")
	if err != nil {
		return err
	}
	defer server.stop()
	return errors.Join(servedStep(s, server, rows), servedSingly(s, server, rows), overload(s, rows))
}

type mathRow struct {
	Prompt    string   `json:"prompt"`
	Reference string   `json:"reference"`
	Responses []string `json:"responses"`
}

// step returns a request of groups of 16, in which no two responses are equal.
func step(rows []mathRow, groups, number int) []byte {
	all := make([]mathRow, groups)
	for i := range all {
		row := rows[i%len(rows)]
		all[i] = mathRow{Prompt: row.Prompt, Reference: row.Reference}
		for j := range 16 {
			all[i].Responses = append(all[i].Responses, fmt.Sprintf("Attempt %d.%d.%d\n%s", number, i, j, row.Responses[j%len(row.Responses)]))
		}
	}
	body, _ := json.Marshal(map[string]any{"step": number, "groups": all})
	return body
}

func servedStep(s *session, server *service, rows []mathRow) error {
	var times []time.Duration
	var body []byte
	for number := range 7 {
		body = step(rows, 512, number)
		start := time.Now()
		status, reply, err := server.post("/v1/score", body)
		times = append(times, time.Since(start))
		if n := bytes.Count(reply, []byte(`"advantage":`)); err != nil || n != 512*16 {
			return fmt.Errorf("a step gave status %d and %d advantages: %w", status, n, err)
		}
	}
	s.row("a step of 512 × 16, %.1f MB\t%v, at worst %v\t%s", float64(len(body))/1e6, median(times).Round(time.Millisecond),
		slices.Max(times).Round(time.Millisecond), s.verdict(median(times) < time.Second, "under 1 s"))
	return nil
}

// servedSingly has as many connections as slime, each sending a rollout as soon as its last is answered.
func servedSingly(s *session, server *service, rows []mathRow) error {
	const clients, duration = 64, 15 * time.Second
	var bodies [][]byte
	for _, row := range rows {
		for _, response := range row.Responses {
			body, _ := json.Marshal(map[string]string{"prompt": row.Prompt, "response": response, "label": row.Reference})
			bodies = append(bodies, body)
		}
	}
	var next atomic.Int64
	times, counts := hammer(clients, duration, func() int {
		status, _, _ := server.post("/slime", bodies[int(next.Add(1))%len(bodies)])
		return status
	})
	if counts[http.StatusOK] != len(times) {
		return fmt.Errorf("single calls gave the statuses %v", counts)
	}
	rate, p99 := float64(len(times))/duration.Seconds(), times[len(times)*99/100]
	s.row("single rollouts, %d clients\t%.0f a second\t%s", clients, rate, s.verdict(rate >= 3000, "3,000"))
	s.row("  99th percentile\t%v\t%s", p99.Round(100*time.Microsecond), s.verdict(p99 < 50*time.Millisecond, "under 50 ms"))
	return nil
}

// overload holds requests open with a slow judge, first as many as are admitted and then ten times that.
func overload(s *session, rows []mathRow) error {
	const admitted = 32
	judge := httptest.NewServer(&mock.Server{Latency: func(*mock.Request) time.Duration { return 2 * time.Second }})
	defer judge.Close()
	recipe := filepath.Join(s.dir, "slow.yaml")
	text := fmt.Sprintf("models: {judge: {url: %q, model: m, cache: step}}\nrewards: {correct: {type: math}, judged: {type: reference, when: 'slow == true'}}", judge.URL)
	if err := os.WriteFile(recipe, []byte(text), 0o666); err != nil {
		return err
	}
	body := bytes.Replace(step(rows, 64, 0), []byte(`"groups":[`), []byte(`"groups":[{"slow": true, "reference": "1", "responses": ["1"]},`), 1)
	body = bytes.Replace(body, []byte(`,"step":0`), nil, 1) // so that no reply is reused
	var peaks []float64
	for _, clients := range []int{admitted, 10 * admitted} {
		server, err := s.startServer(recipe, "--max-requests", strconv.Itoa(admitted))
		if err != nil {
			return err
		}
		_, counts := hammer(clients, 10*time.Second, func() int {
			status, _, _ := server.post("/v1/score", body)
			if status == http.StatusTooManyRequests {
				time.Sleep(time.Second) // as Retry-After asks
			}
			return status
		})
		peaks = append(peaks, server.peakMegabytes())
		server.stop()
		s.row("%d clients of %.1f MB, %d admitted\t%.0f MB\tstatuses %v", clients, float64(len(body))/1e6, admitted, peaks[len(peaks)-1], counts)
		if clients > admitted {
			orderly := len(counts) == 2 && counts[http.StatusOK] > 0 && counts[http.StatusTooManyRequests] > 0
			s.row("  ten times the load\t%.2f times the memory\t%s", peaks[1]/peaks[0], s.verdict(orderly && peaks[1] < 1.5*peaks[0], "429s, and under 1.5 times"))
		}
	}
	return nil
}

// hammer has each client repeat a call, and returns the sorted times and the count of each status.
func hammer(clients int, duration time.Duration, call func() (status int)) (times []time.Duration, counts map[int]int) {
	counts = map[int]int{}
	var mu sync.Mutex
	var all sync.WaitGroup
	end := time.Now().Add(duration)
	for range clients {
		all.Go(func() {
			for start := time.Now(); start.Before(end); start = time.Now() {
				status := call()
				mu.Lock()
				times = append(times, time.Since(start))
				counts[status]++
				mu.Unlock()
			}
		})
	}
	all.Wait()
	slices.Sort(times)
	return times, counts
}

// A service is a running `assay serve`, on a new store.
type service struct {
	url    string
	cmd    *exec.Cmd
	stdin  io.Closer
	client *http.Client
}

func (s *session) startServer(recipe string, flags ...string) (*service, error) {
	store, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return nil, err
	}
	args := append([]string{"serve", "-r", recipe, "--store", store, "--listen", "127.0.0.1:0", "--until-stdin-closes", "--log-level", "error"}, flags...)
	server := &service{cmd: exec.Command(s.assay, args...), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	server.cmd.Stderr = os.Stderr
	server.stdin, _ = server.cmd.StdinPipe()
	stdout, _ := server.cmd.StdoutPipe()
	if err := server.cmd.Start(); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	server.url = strings.TrimSpace(line)
	return server, err
}

func (s *service) post(path string, body []byte) (status int, reply []byte, err error) {
	response, err := s.client.Post(s.url+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// peakMegabytes asks Linux, whose count for a child would start at our own peak.
func (s *service) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	var kB float64
	_, _ = fmt.Sscanf(string(regexp.MustCompile(`VmHWM:.*`).Find(status)), "VmHWM: %f", &kB)
	return kB * 1024 / 1e6
}

func (s *service) stop() {
	s.client.CloseIdleConnections()
	s.stdin.Close()
	_ = s.cmd.Wait()
}
