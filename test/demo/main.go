// Command demo runs the operator and a sample on a throwaway local cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"github.com/poolpatch/poolpatch/test/cluster"
)

const (
	sample  = "config/samples/shops.yaml"
	setName = "till"
)

func main() {
	// With SIGPIPE caught, a reader that goes away ends us by way of the clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	fmt.Println("Starting a local cluster. Its control plane is real, and its nodes are simulated.")
	local, err := cluster.Start(ctx, os.Stderr)
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, local.Stop())
		fmt.Println("\nThe cluster has been stopped and deleted.")
	}()
	if err := errors.Join(local.AddNodes(ctx, cluster.Shops(12)...), local.Install(ctx)); err != nil {
		return err
	}
	fmt.Println("Starting the operator.")
	if _, err := local.StartOperator(ctx, cluster.Path("bin", "poolpatch")); err != nil {
		return err
	}

	if err := show(ctx, local,
		[]string{"apply", "-f", sample},
		[]string{"wait", "yas/" + setName, "--for=condition=Ready", "--timeout=3m"},
		[]string{"get", "yas"},
	); err != nil {
		return err
	}
	fmt.Println()
	if err := printPools(ctx, local.Client); err != nil {
		return err
	}

	if term.IsTerminal(int(os.Stdout.Fd())) {
		return offerReleases(ctx, local)
	}
	return nil
}

func exportLine(local *cluster.Cluster) string {
	return fmt.Sprintf("export KUBECONFIG=%q PATH=%q", local.Kubeconfig, filepath.Dir(local.Kubectl().Path)+":"+cluster.Path("bin")+":$PATH")
}

// show runs kubectl commands as a user would see them.
func show(ctx context.Context, local *cluster.Cluster, commands ...[]string) error {
	for _, args := range commands {
		fmt.Print("\n$ kubectl")
		for _, arg := range args {
			fmt.Print(" ", arg)
		}
		output, err := local.Kubectl().Run(ctx, "", args...)
		if err != nil {
			return err
		}
		fmt.Print("\n", output)
	}
	return nil
}
