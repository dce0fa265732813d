package load

// raftConfiguration is the list of servers, as both Vault and Consul give it.
type raftConfiguration struct {
	Servers []struct {
		ID      string `json:"node_id"`
		Address string
		Voter   bool
	}
}

// voters is -1 while some server has no vote.
func (c raftConfiguration) voters() int {
	for _, server := range c.Servers {
		if !server.Voter {
			return -1
		}
	}
	return len(c.Servers)
}
