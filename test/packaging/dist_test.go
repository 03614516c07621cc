package packaging

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// repository returns a git URL whose one commit is the work tree as it is now.
func repository(t *testing.T) string {
	dir := t.TempDir()
	git := func(args ...string) {
		run(t, cluster.Path(), "git", append([]string{"--git-dir=" + dir + "/repo.git", "--work-tree=.",
			"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	}
	run(t, dir, "git", "init", "--bare", "repo.git")
	git("add", "--all")
	git("commit", "--no-verify", "--message=test")
	return "file://" + dir + "/repo.git"
}

// TestRelease builds for this machine alone: each other platform takes minutes.
func TestRelease(t *testing.T) {
	const image = "example.com/team/poolpatch:v9"
	platform := runtime.GOOS + "-" + runtime.GOARCH
	url, work := repository(t), t.TempDir()
	dist := filepath.Join(work, "dist")
	run(t, work, "git", "clone", url, "clone")
	run(t, work, "make", "-C", "clone", "dist", "DIST="+dist, "IMG="+image, "VERSION=v9", "PLATFORMS="+platform, "IMAGE_ARCHS="+runtime.GOARCH)
	if changes := run(t, work, "git", "-C", "clone", "status", "--porcelain"); changes != "" {
		t.Errorf("make dist changed the checkout:\n%s", changes)
	}
	if err := os.RemoveAll(filepath.Join(work, "clone")); err != nil {
		t.Fatal(err)
	}

	sums := string(must(os.ReadFile(dist + "/checksums.txt")))
	for _, file := range must(os.ReadDir(dist)) {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(dist+"/"+file.Name()))), file.Name()); !strings.Contains(sums, line) && file.Name() != "checksums.txt" {
			t.Errorf("checksums.txt lacks %s", line)
		}
	}
	install := parse(t, string(must(os.ReadFile(dist+"/install.yaml"))))
	if got := typed[appsv1.Deployment](t, install, "Deployment/poolpatch").Spec.Template.Spec.Containers[0].Image; got != image {
		t.Errorf("install.yaml runs %s", got)
	}
	expectSameInstall(t, install, chart(t, must(filepath.Glob(dist + "/*.tgz"))[0]))
	checkImage(t, dist+"/poolpatch-image.tar", image)
	checkMainJob(t, url, dist+"/poolpatch-"+platform, dist+"/kubectl-yas-"+platform)
}

func checkImage(t *testing.T, archive, name string) {
	dir := t.TempDir()
	run(t, dir, "tar", "xf", archive)
	type descriptor struct {
		Digest      string
		Annotations map[string]string
		User        string
	}
	type document struct {
		Manifests, Layers []descriptor
		Config            descriptor
	}
	blob := func(d descriptor) string { return filepath.Join(dir, "blobs", strings.Replace(d.Digest, ":", "/", 1)) }
	read := func(path string) (d document) {
		if err := json.Unmarshal(must(os.ReadFile(path)), &d); err != nil {
			t.Fatal(err)
		}
		return d
	}
	top := read(dir + "/index.json").Manifests[0]
	manifest := read(blob(read(blob(top)).Manifests[0]))
	if got, user := top.Annotations["io.containerd.image.name"], read(blob(manifest.Config)).Config.User; got != name || user != "65532:65532" {
		t.Errorf("the image is named %q, and runs as %q", got, user)
	}
	run(t, dir, "tar", "xzf", blob(manifest.Layers[0]))
	program := must(elf.Open(dir + "/poolpatch"))
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program needs a dynamic loader, and the image has none")
	}
}

// checkMainJob installs from the git URL, runs the released programs, and undeploys.
func checkMainJob(t *testing.T, url, operator, plugin string) {
	local := must(cluster.Start(t.Context(), io.Discard))
	t.Cleanup(func() {
		if err := local.Stop(); err != nil {
			t.Error(err)
		}
	})
	kubectl := func(args ...string) string { return must(local.Kubectl().Run(t.Context(), "", args...)) }
	sample := cluster.Path("config/samples/web.yaml")
	if err := local.AddNodes(t.Context(),
		cluster.Node{Name: "n", Labels: map[string]string{"site": "north"}}, cluster.Node{Name: "s", Labels: map[string]string{"site": "south"}}); err != nil {
		t.Fatal(err)
	}
	if output := kubectl("apply", "-k", url+"//config/default"); strings.Contains(output, "Warning") {
		t.Errorf("installing gave a warning, perhaps from Pod Security:\n%s", output)
	}
	kubectl("rollout", "status", "deployment/poolpatch", "-n", "poolpatch-system", "--timeout=2m")
	// Those pods are simulated, so nothing serves the webhook.
	kubectl("delete", "validatingwebhookconfiguration", "poolpatch-webhook")
	must(local.StartOperator(t.Context(), operator))
	kubectl("apply", "-f", sample)
	kubectl("wait", "yas/web", "--for=condition=Ready", "--timeout=2m")

	previewed := typed[appsv1.Deployment](t, parse(t, run(t, t.TempDir(), plugin, "render", "-f", sample)), "Deployment/web-south")
	live := typed[appsv1.Deployment](t, parse(t, kubectl("get", "deployment/web-south", "-o", "yaml")), "Deployment/web-south")
	if hash := "poolpatch.dev/hash"; live.Annotations[hash] != previewed.Annotations[hash] || live.Spec.Template.Spec.Containers[0].Image != "nginx:1.28" {
		t.Errorf("previewed %v, and got %v", previewed, live)
	}
	if version := run(t, t.TempDir(), operator, "--version"); version != "poolpatch v9\n" {
		t.Errorf("--version printed %q", version)
	}

	run(t, cluster.Path(), "make", "undeploy", fmt.Sprintf("KUBECTL=%s --kubeconfig=%s --cache-dir=%s", local.Kubectl().Path, local.Kubeconfig, t.TempDir()))
	if left := kubectl("get", "yas,deployments", "-A", "-o", "name"); left != "yurtappset.apps.openyurt.io/web\ndeployment.apps/web-north\ndeployment.apps/web-south\n" {
		t.Errorf("after make undeploy there is:\n%s", left)
	}
}
