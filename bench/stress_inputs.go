package main

import (
	"archive/zip"
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay/internal/tasks/synth/synthtest"
)

// An input writes a file of size n.
type input func(path string, n int) error

// library is the number of passages that are searched while the queries grow.
// A search takes time in proportion to its corpus, so the two do not grow together.
const library = 2000

var stressInputs = map[string]input{
	"groups.jsonl":    buffered(writeGroups),
	"scattered.jsonl": buffered(writeScattered),
	"groups.jsonl.gz": buffered(func(w io.Writer, n int) {
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		writeGroups(z, n)
		z.Close()
	}),
	"groups.json": buffered(func(w io.Writer, n int) {
		var rows strings.Builder
		writeGroups(&rows, n)
		fmt.Fprintf(w, "[%s]", strings.ReplaceAll(strings.TrimSpace(rows.String()), "\n", ","))
	}),
	"labelled.jsonl": lines(groupSize, `{"id":"q#","prompt":"What is # + 0?","reference":#,"expected":[1,0,1,0,1,0,1,0],"responses":[`+
		strings.Repeat(`"~ \\boxed{#}","~ \\boxed{-1#}",`, 3)+`"\\boxed{#}","\\boxed{-2#}"]}`),
	"rollouts.csv": rollouts("id,question,answer,response\n", `q%d,"Add, and say ""how"".",%[1]d,%s`),
	"verl.jsonl":   rollouts("", `{"uid":"u%d_0_1","input":"Add them up.","gts":%[1]d,"output":%s,"score":1,"step":1}`),
	"trl.parquet":  writeTRL,
	"long.jsonl": buffered(func(w io.Writer, kB int) {
		fmt.Fprintf(w, `{"reference":1,"responses":["1","%s\\boxed{1}"]}`, strings.Repeat("So x = 12, and $y$ is 3. ", 40*kB))
	}),
	"wide.jsonl": buffered(func(w io.Writer, n int) {
		rng := rand.New(rand.NewPCG(1, 1))
		for i := range 100 * n {
			fmt.Fprintf(w, `{"id":%d,"reference":%[1]d,"response":%s}`+"\n", i/n, response(rng, i/n))
		}
	}),
	"images.jsonl": buffered(func(w io.Writer, n int) {
		image, noise := append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, 100_000)...), rand.NewChaCha8([32]byte{})
		for range n {
			_, _ = noise.Read(image[8:])
			fmt.Fprintf(w, `{"prompt":"What is it?","images":[%q],"responses":["A cat.","A dog."]}`+"\n", base64.StdEncoding.EncodeToString(image))
		}
	}),
	"sheets.jsonl": writeSheets,

	"outcomes.csv": buffered(func(w io.Writer, n int) { // Only failures are analysed, so most of the work is reading.
		fmt.Fprintln(w, "id,outcome")
		for i := range n {
			fmt.Fprintf(w, "t%d,%t\n", i, i%100 > 0)
		}
	}),
	"messages.jsonl": lines(1, `{"id":"t#","messages":[{"role":"user","content":"Task #."},`+
		`{"role":"assistant","tool_calls":[{"id":"c#","function":{"name":"sh","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c#","content":"~~~~"},{"role":"assistant","content":"~"}]}`),
	"spans.jsonl": lines(1, `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t#","attributes":[{"key":"gen_ai.input.messages",`+
		`"value":{"stringValue":"[{\"role\":\"user\",\"content\":\"Task #. ~~~~\"},{\"role\":\"assistant\",\"content\":\"~\"}]"}}]}]}]}]}`),
	"claude.jsonl": lines(1, `{"type":"user","sessionId":"t#","uuid":"a#","parentUuid":null,"message":{"content":"Task #."}}
{"type":"assistant","sessionId":"t#","uuid":"b#","parentUuid":"a#","message":{"content":[{"type":"tool_use","id":"c#","name":"sh","input":{}}]}}
{"type":"user","sessionId":"t#","uuid":"c#","parentUuid":"b#","message":{"content":[{"type":"tool_result","tool_use_id":"c#","content":"~~~~","is_error":true}]}}
{"type":"assistant","sessionId":"t#","uuid":"d#","parentUuid":"c#","message":{"content":"~"}}`),
	"codex.jsonl": lines(1, `{"type":"session_meta","payload":{"id":"t#"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":"Task #."}}
{"type":"response_item","payload":{"type":"function_call","name":"sh","arguments":"{}","call_id":"c#"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c#","output":"~~~~"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":"~"}}`),

	"corpus.tsv":    func(path string, n int) error { return writeZipf(path, n, 30, 90) },
	"library.tsv":   func(path string, _ int) error { return writeZipf(path, library, 30, 90) },
	"queries.tsv":   lines(1, "#\tw0 w1 w# w#a"),
	"queries.qrels": lines(1, "# 0 7 1"),
	"trec.qrels":    lines(100, "# 0 p3 1\n# 0 x# 2"),
	"trec.txt": buffered(func(w io.Writer, n int) {
		for i := range n {
			fmt.Fprintf(w, "%d Q0 p%d %[2]d %d run\n", i/100, i%100, 100-i%100)
		}
	}),
	"triples.csv": buffered(func(w io.Writer, n int) {
		rng := rand.New(rand.NewPCG(1, 1))
		hubs := rand.NewZipf(rng, 1.1, 10, uint64(n/4))
		fmt.Fprintln(w, "subject,relation,object")
		for range n {
			fmt.Fprintf(w, "Entity%d,relation%d,Entity%d\n", rng.IntN(n/4), rng.IntN(20), hubs.Uint64())
		}
	}),
	"world.csv": buffered(func(w io.Writer, _ int) { fmt.Fprint(w, synthtest.New(library, 1).CSV()) }),
	"world.jsonl": buffered(func(w io.Writer, _ int) {
		for _, p := range synthtest.New(library, 1).Passages {
			fmt.Fprintf(w, `{"id":%q,"title":%q,"text":%q}`+"\n", p.ID, p.Title, p.Text)
		}
	}),

	"pairs.jsonl":     lines(1, `{"id":"q#","prompt":"Question #?","responses":["Yes. ~","No. ~"],"expected":[1,0]}`),
	"graded.jsonl":    lines(1, `{"id":"q#","prompt":"Question #?","responses":["Yes. ~","Perhaps. ~","No. ~"],"expected":[3,2,0]}`),
	"questions.jsonl": lines(1, `{"id":"q#","question":"Which w# lies beside w1?","answer":"Place #"}`),
	"sums.jsonl":      lines(1, `{"id":"q#","prompt":"What is # + 0?","reference":#}`),
	"searches.jsonl": lines(1, `{"id":"q#","prompt":"Where is #?","reference":["Kell"],"responses":[{"messages":[`+
		`{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"search","arguments":"{\"query\":\"#\"}"}}]},`+
		`{"role":"tool","tool_call_id":"c","content":"~~~~"},{"role":"assistant","content":"<answer>Kell</answer>"}]}]}`),
	"dialogues.jsonl": lines(1, `{"id":"d#","messages":[`+
		strings.Repeat(`{"role":"user","content":"And #?"},{"role":"assistant","content":"~"},`, 3)+`{"role":"user","content":"Why?"}]}`),
	"items.jsonl": lines(1, `{"id":"i#","query":"Chart month #.","documents":[{"text":"~"}]}`),

	"sheets.yaml": fixed("rewards: {correct: {type: spreadsheet, outputs: .}}"),
	"grade.yaml":  fixed("rewards: {relevant: {type: grade, guideline: '0 unrelated, 1 the same topic, 2 part of an answer, 3 an answer.'}}"),
	"models.yaml": fixed("models:\n  a: {url: '${OPENAI_BASE_URL}', model: a}\n  b: {url: '${OPENAI_BASE_URL}', model: b}\nrewards: {quality: {type: rubric, model: a}}"),
}

func buffered(write func(w io.Writer, n int)) input {
	return func(path string, n int) error {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		w := bufio.NewWriter(f)
		write(w, n)
		return errors.Join(w.Flush(), f.Close())
	}
}

func fixed(text string) input {
	return func(path string, _ int) error { return os.WriteFile(path, []byte(text), 0o666) }
}

// lines repeats a template once for every per units of size. In it, # is the
// number of the repeat and ~ some 350 bytes of prose.
func lines(per int, template string) input {
	template = strings.ReplaceAll(template, "~", strings.Repeat("Carry the sum on to the next line. ", 10))
	return buffered(func(w io.Writer, n int) {
		for i := range n / per {
			fmt.Fprintln(w, strings.ReplaceAll(template, "#", strconv.Itoa(i)))
		}
	})
}

// rollouts writes one a row, by a format that takes its group's number and a quoted response.
func rollouts(header, format string) input {
	return buffered(func(w io.Writer, n int) {
		rng := rand.New(rand.NewPCG(1, 1))
		fmt.Fprint(w, header)
		for i := range n {
			fmt.Fprintf(w, format+"\n", i/groupSize, response(rng, i/groupSize))
		}
	})
}

func writeTRL(path string, n int) error {
	type logged struct {
		Step       int64   `parquet:"step"`
		Prompt     string  `parquet:"prompt"`
		Completion string  `parquet:"completion"`
		Answer     int64   `parquet:"answer"`
		Advantage  float64 `parquet:"advantage"`
	}
	rng, rows := rand.New(rand.NewPCG(1, 1)), make([]logged, n)
	for i := range rows {
		group := i / groupSize
		rows[i] = logged{Step: 1, Prompt: fmt.Sprint("Sum ", group), Answer: int64(group)}
		if err := json.Unmarshal([]byte(response(rng, group)), &rows[i].Completion); err != nil {
			return err
		}
	}
	return parquet.WriteFile(path, rows, parquet.Compression(&parquet.Snappy))
}

// writeSheets writes one task, whose response is a finished workbook of n cells.
func writeSheets(path string, n int) error {
	dir := filepath.Join(filepath.Dir(path), "task")
	return errors.Join(os.MkdirAll(dir, 0o777),
		buffered(writeWorkbook)(filepath.Join(dir, "input.xlsx"), n/2),
		buffered(writeWorkbook)(filepath.Join(dir, "golden.xlsx"), n),
		fixed(`{"id":"task","answer_position":"A:J","responses":[{"workbook":"task/golden.xlsx"}]}`)(path, n))
}

func writeWorkbook(w io.Writer, cells int) {
	const link = `<Relationships><Relationship Id="r" Type="x/%s" Target="%s"/></Relationships>`
	z := zip.NewWriter(w)
	defer z.Close()
	for name, content := range map[string]string{
		"_rels/.rels":         fmt.Sprintf(link, "officeDocument", "book.xml"),
		"_rels/book.xml.rels": fmt.Sprintf(link, "worksheet", "sheet.xml"),
		"book.xml":            `<workbook><sheets><sheet name="S" r:id="r"/></sheets></workbook>`,
		"sheet.xml":           "<worksheet>" + strings.Repeat("<row>"+strings.Repeat("<c><v>1.5</v></c>", 10)+"</row>", cells/10) + "</worksheet>",
	} {
		if part, err := z.Create(name); err == nil { // Any error is the writer's, whose Flush reports it.
			fmt.Fprint(part, content)
		}
	}
}
