// Package cluster starts a real Kubernetes control plane on loopback, with no
// Docker: etcd, the API server, the controller manager and the scheduler. KWOK
// plays the kubelets, so pods are scheduled and turn Ready but run nothing.
//
// A cluster keeps everything in a temporary folder of its own, and neither
// reads nor writes the user's kubeconfig.
package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed stages.yaml
var kwokStages []byte

// Cluster is a running local cluster.
type Cluster struct {
	// Dir holds the cluster's data, and a log for each program.
	Dir string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config and Client are that administrator's.
	Config *rest.Config
	Client client.Client

	programs                     map[string]string
	processes                    []*Process
	apiServer, controllerManager *Process
}

// Start starts a cluster with no nodes. Programs that are missing are installed
// first, and say so on progress. The caller must Stop the cluster.
func Start(ctx context.Context, progress io.Writer) (*Cluster, error) {
	c, err := StartAPIServer(ctx, progress)
	if err != nil {
		return nil, err
	}
	if err := c.startControllers(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// StartAPIServer is Start with no controllers, so that nothing acts on what is stored.
func StartAPIServer(ctx context.Context, progress io.Writer) (_ *Cluster, err error) {
	c := &Cluster{programs: map[string]string{}}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "kwok"} {
		if c.programs[name], err = Tool(ctx, name, progress); err != nil {
			return nil, err
		}
	}
	if c.Dir, err = os.MkdirTemp("", "poolpatch-cluster-"); err != nil {
		return nil, err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends every process of the cluster, operators included, and deletes its data.
func (c *Cluster) Stop() error {
	for _, process := range slices.Backward(c.processes) {
		process.Kill()
	}
	return os.RemoveAll(c.Dir)
}

// Kubectl returns a kubectl that is pointed at this cluster.
func (c *Cluster) Kubectl() Kubectl {
	return Kubectl{Path: c.programs["kubectl"], Kubeconfig: c.Kubeconfig, CacheDir: c.path("kubectl-cache")}
}

// FreezeControllers stops the controller manager in its tracks, or lets it go on.
// While it is frozen, workloads keep the status that they have.
func (c *Cluster) FreezeControllers(frozen bool) error {
	if frozen {
		return c.controllerManager.cmd.Process.Signal(syscall.SIGSTOP)
	}
	return c.controllerManager.cmd.Process.Signal(syscall.SIGCONT)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) startAPIServer(ctx context.Context) error {
	addresses, err := FreeAddresses(3)
	if err != nil {
		return err
	}
	etcd, peer, server := "http://"+addresses[0].String(), "http://"+addresses[1].String(), addresses[2]
	if err := c.writeCredentials("https://" + server.String()); err != nil {
		return err
	}
	if err := os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}

	if err := c.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	); err != nil {
		return err
	}
	if err := c.run("kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", server.Port()),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--audit-policy-file=audit-policy.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=10000",
	); err != nil {
		return err
	}
	c.apiServer = c.processes[len(c.processes)-1]
	return c.awaitAPIServer(ctx)
}

// RestartAPIServer kills the API server, and waits until another is ready in its place.
func (c *Cluster) RestartAPIServer(ctx context.Context) (err error) {
	c.apiServer.Kill()
	if c.apiServer, err = c.start(c.apiServer.cmd.Path, c.Kubeconfig, c.apiServer.cmd.Args[1:]...); err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

func (c *Cluster) awaitAPIServer(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.await(ctx, "the API server", func(ctx context.Context) error {
		return clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) connect() (err error) {
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Client, err = NewClient(c.Config)
	return err
}

func (c *Cluster) startControllers(ctx context.Context) error {
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	if err := c.run("kube-controller-manager", append(common, "--root-ca-file=tls.crt",
		"--horizontal-pod-autoscaler-sync-period=2s",
		// Left at its default, this folder is created under /usr.
		"--flex-volume-plugin-dir="+c.path("flexvolume"))...); err != nil {
		return err
	}
	c.controllerManager = c.processes[len(c.processes)-1]
	if err := c.run("kube-scheduler", common...); err != nil {
		return err
	}
	if err := os.WriteFile(c.path("stages.yaml"), kwokStages, 0o600); err != nil {
		return err
	}
	if err := c.run("kwok", "--kubeconfig="+c.Kubeconfig, "--config=stages.yaml",
		"--manage-nodes-with-label-selector=!"+offlineLabel, "--node-lease-duration-seconds=40"); err != nil {
		return err
	}
	return c.await(ctx, "the controller manager", func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}

func (c *Cluster) run(name string, args ...string) error {
	_, err := c.start(c.programs[name], c.Kubeconfig, args...)
	return err
}
