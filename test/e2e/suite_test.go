// Package e2e tests the built programs from outside, as a user would.
//
// By default it starts a local cluster and the operator. With -existing-cluster
// it uses $KUBECONFIG and the operator that is deployed there.
package e2e

import (
	"cmp"
	"context"
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var (
	existingCluster   = flag.Bool("existing-cluster", false, "Use $KUBECONFIG, and the operator that is deployed there.")
	image             = flag.String("image", "nginx:1.27-alpine", "An image that keeps running with no arguments.")
	operatorNamespace = flag.String("operator-namespace", "poolpatch-system", "Where the operator is deployed, under the name poolpatch.")
	otherImage        = flag.String("other-image", "nginx:1.28-alpine", "Another such image.")
)

// onLocal specs need the audit log, simulated nodes, or the operator's process.
// The others run on any cluster, and keep to a namespace of their own.
var onLocal = Label("local")

var (
	ctx       = context.Background()
	k8s       client.Client
	kubectlAt cluster.Kubectl
	// programs is the folder that programs are built into.
	programs string
	// namespace is new for each spec.
	namespace string

	// These are set only on the local cluster.
	local           *cluster.Cluster
	operator        *cluster.Operator
	operatorProgram string
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	format.MaxLength = 8000
	log.SetLogger(GinkgoLogr)

	suite, reporter := GinkgoConfiguration()
	if *existingCluster {
		suite.LabelFilter = "!local && (" + cmp.Or(suite.LabelFilter, "!local") + ")"
	}
	RunSpecs(t, "poolpatch", suite, reporter)
}

var _ = BeforeSuite(func() {
	programs = GinkgoT().TempDir()
	if *existingCluster {
		connectToExistingCluster()
	} else {
		startLocalCluster()
	}
})

func connectToExistingCluster() {
	Expect(os.Getenv("KUBECONFIG")).NotTo(BeEmpty(), "name the cluster in KUBECONFIG; the suite will not guess")
	config := must(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig())
	config.QPS = -1
	k8s = must(cluster.NewClient(config))
	kubectlAt = cluster.Kubectl{Path: must(cluster.Tool(ctx, "kubectl", os.Stderr)), Kubeconfig: os.Getenv("KUBECONFIG"), CacheDir: GinkgoT().TempDir()}
}

func startLocalCluster() {
	operatorProgram = must(cluster.Build(ctx, "poolpatch", programs))
	local = must(cluster.Start(ctx, os.Stderr))
	DeferCleanup(local.Stop)
	k8s, kubectlAt = local.Client, local.Kubectl()

	Expect(local.AddNodes(ctx,
		cluster.Node{Name: "north-1", Labels: map[string]string{"site": "north"}},
		cluster.Node{Name: "north-2", Labels: map[string]string{"site": "north", "disk": "ssd"}},
		cluster.Node{Name: "south-1", Labels: map[string]string{"site": "south", "disk": "ssd"}},
		cluster.Node{Name: "office-1", Labels: map[string]string{"site": "office"}},
		cluster.Node{Name: "lab-1", Labels: map[string]string{"site": "lab"}},
		cluster.Node{Name: "factory-1", Labels: map[string]string{"site": "factory"},
			Taints: []corev1.Taint{{Key: "dedicated", Value: "factory", Effect: corev1.TaintEffectNoSchedule}}},
	)).To(Succeed())
	Expect(local.Install(ctx)).To(Succeed())
	startOperator()
}

var _ = BeforeEach(func() {
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "poolpatch-e2e-"}}
	Expect(k8s.Create(ctx, created)).To(Succeed())
	namespace = created.Name
	DeferCleanup(func() { Expect(k8s.Delete(ctx, created)).To(Succeed()) })
})

var _ = JustAfterEach(func() {
	if operator != nil {
		Expect(operator.Log()).NotTo(ContainSubstring("DATA RACE"))
	}
	if CurrentSpecReport().Failed() {
		state, _ := kubectlAt.Run(ctx, "", "get", "yas,deployments,statefulsets,pods,events", "-n", namespace)
		statuses, _ := kubectlAt.Run(ctx, "", "get", "yas", "-n", namespace, "-o", "jsonpath={.items[*].status}")
		GinkgoWriter.Printf("%s\n%.6000s\n", state, statuses)
		if operator != nil {
			text := operator.Log()
			GinkgoWriter.Println(text[max(0, len(text)-2000):])
		}
	}
})

// must fails the spec on an error.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
