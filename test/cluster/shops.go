package cluster

import "fmt"

// Shops returns one node for each of n shops, labelled as config/samples/shops.yaml
// expects. Odd ones are in the north, and every fourth is big.
func Shops(n int) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		number := i + 1
		labels := map[string]string{
			"example.com/shop":              fmt.Sprintf("shop-%03d", number),
			"topology.kubernetes.io/region": []string{"south", "north"}[number%2],
		}
		if number%4 == 0 {
			labels["example.com/size"] = "big"
		}
		nodes[i] = Node{Name: fmt.Sprintf("node-%03d", number), Labels: labels}
	}
	return nodes
}
