package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/internal/pooledit"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

type patchOptions struct {
	*editOptions
	text, file string
}

func newPatchCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patch (NAME | -f FILE) (--pool POOL | -l SELECTOR | --all) (-p PATCH | --patch-file FILE)",
		Short: "Fold a patch into some pools' own",
		Long: `Fold a strategic merge patch into some pools' own, so that they get both.

The patch is rooted at the workload, as for "kubectl patch deployment". Directives
and nulls are kept. If a pool would not render afterwards, nothing is changed.`,
		Example: `  # Try an image in one shop
  kubectl yas patch till --pool shop-007 -p '{spec: {template: {spec: {containers: [{name: till, image: "till:2"}]}}}}'

  # See the effect first
  kubectl yas patch till --pool shop-007 --patch-file hotfix.yaml --dry-run=client -o yaml | kubectl yas diff -f -`,
		Args: cobra.MaximumNArgs(1),
	}
	o := &patchOptions{editOptions: newEditOptions(cmd, connection, streams)}
	cmd.Flags().StringVarP(&o.text, "patch", "p", "", "The patch, in YAML or JSON")
	cmd.Flags().StringVar(&o.file, "patch-file", "", "A file that holds the patch")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.Join(args, "")
		if err := o.validate(name); err != nil {
			return err
		}
		patch, err := o.read()
		if err != nil {
			return err
		}
		result, edited, err := o.edit(cmd.Context(), name, pooledit.Patch(patch))
		if err != nil {
			return err
		}
		return o.report(result, edited, "patched")
	}
	return cmd
}

func (o *patchOptions) read() (overlay.Object, error) {
	data, source := []byte(o.text), "--patch"
	if (o.text == "") == (o.file == "") {
		return nil, errors.New("give one of -p PATCH and --patch-file FILE")
	} else if o.file != "" {
		var err error
		if data, err = os.ReadFile(o.file); err != nil {
			return nil, err
		}
		source = o.file
	}
	patch, err := decodeOne(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return patch, nil
}

// decodeOne reads one object, in JSON or YAML. A second document is an error, since it would be lost.
func decodeOne(data []byte) (overlay.Object, error) {
	var found overlay.Object
	documents := yaml.NewYAMLReader(bufio.NewReader(asUTF8(bytes.NewReader(data))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) && found != nil {
			return found, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("is empty")
		}
		if err == nil && !json.Valid(document) {
			if err = checkAliases(document); err == nil {
				document, err = sigsyaml.YAMLToJSON(document)
			}
		}
		switch {
		case err != nil:
			return nil, err
		case string(document) == "null":
		case found != nil:
			return nil, errors.New("has more than one document")
		default:
			if found, err = overlay.Decode(document); err != nil {
				return nil, err
			}
		}
	}
}
