// Command assay scores rollouts and computes advantages. Run it with --help.
package main

import (
	"os"

	"github.com/assay/assay/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
