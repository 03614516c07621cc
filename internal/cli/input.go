package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/crdcheck"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// inputFlags are kubectl's -f, -R and -k, and our --nodes.
type inputFlags struct {
	resource.FilenameOptions
	nodesFile string
}

func (f *inputFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&f.Filenames, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	cmd.Flags().BoolVarP(&f.Recursive, "recursive", "R", false, "Read the folders inside a folder too")
	cmd.Flags().StringVarP(&f.Kustomize, "kustomize", "k", "", "A kustomization folder to build")
}

func (f *inputFlags) bindNodes(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.nodesFile, "nodes", "", "With a set from a file: a file of Nodes, or - for standard input, to discover pools from")
}

func (f *inputFlags) given() bool { return len(f.Filenames) > 0 || f.Kustomize != "" }

func (f *inputFlags) validate() error {
	switch {
	case !f.given():
		return errors.New("give -f FILE, -f FOLDER, -f - or -k FOLDER")
	case len(f.Filenames) > 0 && f.Kustomize != "":
		return errors.New("give -f or -k, not both")
	case f.nodesFile == "-" && slices.Contains(f.Filenames, "-"):
		return errors.New("only one of -f and --nodes can read standard input")
	}
	return nil
}

// validateOrName is for a command that takes its set from the cluster by name, or else from the input.
func (f *inputFlags) validateOrName(name string) error {
	switch {
	case f.given():
		return f.validate()
	case name == "":
		return errors.New("give the NAME of a set, or -f FILE")
	case f.nodesFile != "":
		return errors.New("--nodes goes with -f; a set in the cluster has the cluster's nodes")
	}
	return nil
}

// document is an object, and the file that it was read from.
type document struct {
	source string
	*unstructured.Unstructured
}

// String reads like "web.yaml: set web".
func (d document) String() string { return fmt.Sprintf("%s: set %s", d.source, d.GetName()) }

// read reads as kubectl does, with kubectl's own reader. It goes on past a bad
// file, and returns an error for each.
func (f *inputFlags) read(stdin io.Reader) ([]document, []error) {
	builder := resource.NewLocalBuilder().Unstructured().ContinueOnError().Flatten()
	if f.Kustomize != "" {
		builder.FilenameParam(false, &f.FilenameOptions)
	}
	var errs []error
	for _, name := range f.Filenames {
		errs = append(errs, addInput(builder, name, f.Recursive, stdin)...)
	}
	infos, err := builder.Do().Infos()

	var documents []document
	for _, info := range infos {
		if object, ok := info.Object.(*unstructured.Unstructured); ok {
			documents = append(documents, document{info.Source, object})
		}
	}
	if err == nil {
		return documents, errs
	}
	return documents, append(errs, utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors()...)
}

// readSets is read for the sets alone. To find none is an error.
func (f *inputFlags) readSets(stdin io.Reader) ([]document, []error) {
	crdcheck.Prepare()
	documents, errs := f.read(stdin)
	sets := slices.DeleteFunc(documents, func(d document) bool { return !d.isSet() })
	if len(sets) == 0 && errs == nil {
		errs = []error{fmt.Errorf("the input has no %s", v1alpha1.Kind)}
	}
	return sets, errs
}

// readOneSet returns the input's only set, or the one with the name if that is given.
func (f *inputFlags) readOneSet(ctx context.Context, connection *connection, stdin io.Reader, name string) (document, *v1alpha1.YurtAppSet, error) {
	sets, errs := f.readSets(stdin)
	if errs != nil {
		return document{}, nil, errors.Join(errs...)
	}
	switch sets = slices.DeleteFunc(sets, func(d document) bool { return name != "" && d.GetName() != name }); {
	case len(sets) == 0:
		return document{}, nil, fmt.Errorf("the input has no set named %q", name)
	case len(sets) > 1:
		return document{}, nil, fmt.Errorf("the input has %d sets; give the NAME of one", len(sets))
	}
	set, errs := sets[0].decodeSet(ctx, connection)
	if errs != nil {
		return document{}, nil, fmt.Errorf("%s: %w", sets[0], errors.Join(errs...))
	}
	return sets[0], set, nil
}

// readNodes reads the Nodes in --nodes, such as the output of "kubectl get nodes -o yaml".
func (f *inputFlags) readNodes(stdin io.Reader) ([]topology.Node, error) {
	if f.nodesFile == "" {
		return nil, nil
	}
	documents, errs := (&inputFlags{FilenameOptions: resource.FilenameOptions{Filenames: []string{f.nodesFile}}}).read(stdin)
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
		return nil, fmt.Errorf("--nodes: %s has no Node", f.nodesFile)
	} else if errs != nil {
		return nil, fmt.Errorf("--nodes: %w", errors.Join(errs...))
	}
	return nodes, nil
}

// isSet is also true for a misspelt kind in our group, which to skip would pass a check that should fail.
func (d document) isSet() bool {
	_, foreign := v1alpha1.InGroup(d.GroupVersionKind().Group)
	return d.GetKind() == v1alpha1.Kind || foreign == nil && overlay.DidYouMean(d.GetKind(), []string{v1alpha1.Kind}) != ""
}

// decodeSet does what the API server would do with a set: it gives it a namespace, and checks it against the CRD.
func (d document) decodeSet(ctx context.Context, connection *connection) (*v1alpha1.YurtAppSet, []error) {
	object := d.DeepCopy()
	if object.Object["metadata"] == nil {
		delete(object.Object, "metadata") // A null one could not take the namespace.
	}
	switch flag := *connection.Namespace; {
	case object.GetNamespace() == "":
		object.SetNamespace(connection.namespace())
	case flag != "" && flag != object.GetNamespace():
		return nil, []error{fmt.Errorf("metadata.namespace: is %s, but --namespace is %s", object.GetNamespace(), flag)}
	}
	return crdcheck.Decode(ctx, object)
}

// checked returns a set that we made as it is to be printed, and the API server's reasons for refusing it, if any.
func (c *connection) checked(ctx context.Context, set *v1alpha1.YurtAppSet) (*unstructured.Unstructured, []error) {
	object, err := toUnstructured(set)
	if err != nil {
		return nil, []error{err}
	}
	_, errs := document{Unstructured: object}.decodeSet(ctx, c)
	return object, errs
}
