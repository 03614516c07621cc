package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/crdcheck"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// inputFlags are kubectl's -f, -R and -k.
type inputFlags struct {
	resource.FilenameOptions
}

func (f *inputFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&f.Filenames, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	cmd.Flags().BoolVarP(&f.Recursive, "recursive", "R", false, "Read the folders inside a folder too")
	cmd.Flags().StringVarP(&f.Kustomize, "kustomize", "k", "", "A kustomization folder to build")
}

func (f *inputFlags) validate() error {
	switch {
	case len(f.Filenames) == 0 && f.Kustomize == "":
		return errors.New("give -f FILE, -f FOLDER, -f - or -k FOLDER")
	case len(f.Filenames) > 0 && f.Kustomize != "":
		return errors.New("give -f or -k, not both")
	}
	return nil
}

// document is an object, and the file that it was read from.
type document struct {
	source string
	*unstructured.Unstructured
}

// read reads as kubectl does, with kubectl's own reader. It goes on past a bad
// file, and returns an error for each.
func (f *inputFlags) read(stdin io.Reader) ([]document, []error) {
	builder := resource.NewLocalBuilder().Unstructured().ContinueOnError().Flatten()
	if f.Kustomize != "" {
		builder.FilenameParam(false, &f.FilenameOptions)
	}
	for _, name := range f.Filenames {
		if name == "-" {
			builder.Stream(transform.NewReader(stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder())), "standard input")
		} else {
			builder.FilenameParam(false, &resource.FilenameOptions{Filenames: []string{name}, Recursive: f.Recursive})
		}
	}
	infos, err := builder.Do().Infos()

	var documents []document
	for _, info := range infos {
		if object, ok := info.Object.(*unstructured.Unstructured); ok {
			documents = append(documents, document{info.Source, object})
		}
	}
	if err == nil {
		return documents, nil
	}
	return documents, utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors()
}

// readNodes reads the Nodes in a file, such as the output of "kubectl get nodes -o yaml".
func readNodes(file string, stdin io.Reader) ([]topology.Node, error) {
	documents, errs := (&inputFlags{resource.FilenameOptions{Filenames: []string{file}}}).read(stdin)
	var nodes []topology.Node
	for _, d := range documents {
		if d.GetKind() != "Node" {
			continue
		}
		var node corev1.Node
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, &node); err != nil {
			errs = append(errs, fmt.Errorf("%s: node %s: %w (a label's value must be a string; quote it)", d.source, d.GetName(), err))
		}
		nodes = append(nodes, topology.NodeOf(&node))
	}
	if len(nodes) == 0 && len(errs) == 0 {
		return nil, fmt.Errorf("%s has no Node", file)
	}
	return nodes, errors.Join(errs...)
}

// isSet is also true for a misspelt kind in our group, which to skip would pass a check that should fail.
func (d document) isSet() bool {
	return d.GetKind() == v1alpha1.Kind ||
		d.GroupVersionKind().Group == v1alpha1.GroupVersion.Group && overlay.DidYouMean(d.GetKind(), []string{v1alpha1.Kind}) != ""
}

// decodeSet does what the API server would do with a set: it gives it a namespace, and checks it against the CRD.
func (d document) decodeSet(ctx context.Context, connection *genericclioptions.ConfigFlags) (*v1alpha1.YurtAppSet, []error) {
	object := d.DeepCopy()
	if object.Object["metadata"] == nil {
		delete(object.Object, "metadata") // A null one could not take the namespace.
	}
	switch flag := *connection.Namespace; {
	case object.GetNamespace() == "":
		object.SetNamespace(defaultNamespace(connection))
	case flag != "" && flag != object.GetNamespace():
		return nil, []error{fmt.Errorf("metadata.namespace: is %s, but --namespace is %s", object.GetNamespace(), flag)}
	}
	return crdcheck.Decode(ctx, object)
}

// defaultNamespace is where kubectl apply would put an object. It works with no kubeconfig.
func defaultNamespace(connection *genericclioptions.ConfigFlags) string {
	if *connection.Namespace != "" {
		return *connection.Namespace
	}
	if namespace, _, err := connection.ToRawKubeConfigLoader().Namespace(); err == nil {
		return namespace
	}
	return "default"
}
