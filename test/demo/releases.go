package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// waves are short enough to watch.
const waves = `[{"op": "add", "path": "/spec/rollout", "value": {"progressDeadline": "8s", "maxConcurrent": 2, "waves": [
	{"name": "canary", "pools": ["shop-001"], "soak": "4s"},
	{"name": "north", "poolSelector": {"matchLabels": {"topology.kubernetes.io/region": "north"}}, "soak": "2s"}]}}]`

// offerReleases rolls out what the user asks for, until they quit.
func offerReleases(ctx context.Context, local *cluster.Cluster) error {
	if _, err := local.Kubectl().Run(ctx, "", "patch", "yas/"+setName, "--type=json", "-p", waves); err != nil {
		return err
	}
	answers := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			answers <- strings.TrimSpace(lines.Text())
		}
	}()
	for minor := 1; ; {
		fmt.Printf("\nThe cluster is yours. In another terminal:\n\n  %s\n\n", exportLine(local))
		fmt.Print("Or watch a rollout here. Type g for a good release, b for a bad one, u to undo, or q to quit: ")
		var err error
		select {
		case <-ctx.Done():
			return nil
		case answer := <-answers:
			switch answer {
			case "g":
				err = release(ctx, local, fmt.Sprint("1.", minor))
				minor++
			case "b":
				err = release(ctx, local, "broken")
			case "u":
				if plugin(ctx, local, "rollout", "undo", setName).Run() == nil { // It says why, if it cannot.
					err = watch(ctx, local)
				}
			case "q":
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

func release(ctx context.Context, local *cluster.Cluster, tag string) error {
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/workloadTemplate/deploymentTemplate/spec/template/spec/containers/0/image",
		"value": "$(pool.vars.registry)/till:%s"}]`, tag)
	if _, err := local.Kubectl().Run(ctx, "", "patch", "yas/"+setName, "--type=json", "-p", patch); err != nil {
		return err
	}
	return watch(ctx, local)
}

// watch shows the status until the rollout has ended or halted.
func watch(ctx context.Context, local *cluster.Cluster) error {
	board := plugin(ctx, local, "status", setName, "--watch")
	if err := board.Start(); err != nil {
		return err
	}
	wait := plugin(ctx, local, "rollout", "status", setName)
	wait.Stdout, wait.Stderr = nil, nil
	// A halt is one of the two endings, and the board shows it.
	_, _, _ = wait.Run(), board.Process.Kill(), board.Wait()
	fmt.Print("\x1b[H\x1b[2J")
	return plugin(ctx, local, "status", setName).Run()
}

func plugin(ctx context.Context, local *cluster.Cluster, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cluster.Path("bin", "kubectl-yas"), append(args, "--kubeconfig="+local.Kubeconfig)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}
