// Command poolpatch is the operator.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/poolpatch/poolpatch/config/crd"
	"github.com/poolpatch/poolpatch/internal/version"
)

const usage = `poolpatch keeps one patched workload running for each pool of each YurtAppSet.

Usage:
  poolpatch [flags]   run the operator, in a pod or against $KUBECONFIG
  poolpatch crd       print the CustomResourceDefinition; it takes --api-group

Flags:
`

func main() {
	var opts options
	opts.bind(flag.CommandLine)
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	flag.Parse()

	if err := run(&opts, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "poolpatch:", err)
		os.Exit(1)
	}
}

func run(opts *options, args []string) error {
	switch {
	case opts.version:
		_, err := fmt.Println("poolpatch", version.String())
		return err
	case len(args) == 0:
		return operate(ctrl.SetupSignalHandler(), opts)
	case args[0] != "crd":
		return fmt.Errorf("unknown command %q; see poolpatch --help", args[0])
	}
	if err := flag.CommandLine.Parse(args[1:]); err != nil || flag.NArg() > 0 {
		return errors.New("crd takes no arguments")
	}
	_, err := fmt.Print(crd.YAMLFor(opts.api.Group))
	return err
}
