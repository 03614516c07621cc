package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// nameAll names each pool by what sets its workload's name apart, and returns the set's name.
func nameAll(set string, sites []*site) (string, error) {
	words := make([][]string, len(sites))
	for i, s := range sites {
		words[i] = strings.Split(s.name, "-")
	}
	start := sharedWords(words, func(name []string, i int) string { return name[i] })
	if set != "" && !slices.ContainsFunc(sites, func(s *site) bool { return !strings.HasPrefix(s.name, set+"-") }) {
		start = strings.Count(set, "-") + 1 // So each workload has the name that the set would give it.
	}
	end := 0
	shared := words[0][:start]
	if start == 0 { // As in north-web and south-web.
		end = sharedWords(words, func(name []string, i int) string { return name[len(name)-1-i] })
		shared = words[0][len(words[0])-end:]
	}
	if set = cmp.Or(set, strings.Join(shared, "-")); set == "" {
		return "", errors.New("the workloads' names have no word in common to name the set by; give --name")
	}
	if problems := validation.IsDNS1123Subdomain(set); problems != nil {
		return "", fmt.Errorf("%q cannot be the name of a set: %s", set, problems[0])
	}

	taken := map[string]string{}
	for i, s := range sites {
		s.pool.Name = names.Pool(cmp.Or(s.pool.Name, strings.Join(words[i][start:len(words[i])-end], "-")))
		if other, clash := taken[s.pool.Name]; clash {
			return "", fmt.Errorf("%s and %s would both be the pool %s; import only one of them", other, s.name, s.pool.Name)
		}
		taken[s.pool.Name] = s.name
	}
	return set, nil
}

// sharedWords counts the words that all names have alike, from one end. It leaves each name one of its own.
func sharedWords(all [][]string, word func(name []string, i int) string) int {
	for count := 0; ; count++ {
		if slices.ContainsFunc(all, func(name []string) bool { return count >= len(name)-1 || word(name, count) != word(all[0], count) }) {
			return count
		}
	}
}

// commonSelector returns labels that every pod has, those in the selectors if
// possible. If the pods share none, it returns a new one, which rendering adds.
func commonSelector(set string, sites []*site) map[string]string {
	podLabels := func(s *site) overlay.Object {
		return overlay.Lookup(s.content, "spec", "template", "metadata", "labels")
	}
	for _, of := range []func(*site) overlay.Object{func(s *site) overlay.Object { return s.selector }, podLabels} {
		shared := map[string]string{}
		for key, value := range of(sites[0]) {
			if !slices.ContainsFunc(sites, func(s *site) bool {
				return of(s)[key] != value || podLabels(s)[key] != value || contradicts(s, key, value)
			}) {
				shared[key] = value.(string)
			}
		}
		if len(shared) > 0 {
			return shared
		}
	}
	key := "app.kubernetes.io/part-of"
	for n := 1; slices.ContainsFunc(sites, func(s *site) bool { return podLabels(s)[key] != nil || contradicts(s, key, set) }); n++ {
		key = fmt.Sprint("set-", n)
	}
	return map[string]string{key: names.LabelValue(set)}
}

// contradicts reports whether the workload's own label would be overwritten by the selector's.
func contradicts(s *site, key string, value any) bool {
	own := overlay.Lookup(s.content, "metadata", "labels")[key]
	return own != nil && own != value
}
