// Command visual-steps serves scripted models that know this example's charts.
// With -rows it prints rollouts.jsonl instead.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/assay/assay/internal/ground/steps/stepstest"
	"github.com/assay/assay/internal/llm/mock"
)

func main() {
	rows := flag.Bool("rows", false, "print the rows, and serve nothing")
	listen := flag.String("listen", "127.0.0.1:8472", "the address to serve on")
	flag.Parse()
	problems := stepstest.Problems(1, 12, 8)
	if !*rows {
		listener, err := net.Listen("tcp", *listen)
		if err != nil {
			log.Fatal(err)
		}
		log.Printf("serving on http://%s/v1", listener.Addr())
		server := &http.Server{Handler: &mock.Server{Script: stepstest.Script(problems)}, ReadHeaderTimeout: time.Minute}
		log.Fatal(server.Serve(listener))
	}
	for _, p := range problems {
		if _, err := os.Stdout.Write(p.Row()); err != nil {
			log.Fatal(err)
		}
	}
}
