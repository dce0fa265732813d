package prober

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

func noToken(r *recording.Recording) { r.Membership.Recipe.CredentialsSecret = "" }

// vault-2 is the active member.
func TestVaultStandbyThatIsOutOfTouch(t *testing.T) {
	// OpenBao, and Vault before 1.19, have no word on a standby's connection.
	older := reword("health", `"ha_connection_healthy"`, `"other"`)
	ahead := reword("leader", "298", "50000", "vault-1", "vault-2")
	const behind = "vault-0: it is 49702 entries behind vault-2"
	play(t, "vault", map[string]incident{
		"in touch":                      {inTurn(noToken, older, answer("forwarded", 405, "{}")), ""},
		"far behind":                    {inTurn(noToken, older, ahead), behind},
		"far behind, on a new version":  {inTurn(noToken, ahead), behind},
		"far behind, with an old token": {inTurn(ahead, answer("autopilot", 403, "{}")), behind},
		"a moment behind":               {inTurn(noToken, reword("leader", "298", "320", "vault-2")), ""},
		"cut off from an idle cluster": {inTurn(noToken, older, answer("forwarded", 307, "", "vault-0")),
			"vault-0: it cannot pass a request on to the active node"},
		"with an earlier active node": {inTurn(noToken, reword("leader", "vault-2.vault", "vault-1.vault", "vault-0")),
			"vault-0: it takes another node than vault-2 for the active one"},
		"with no address of one": {reword("leader", `"leader_address"`, `"other"`, "vault-0"),
			"vault-0: it is out of touch with an active node"},
	})
}

func TestVaultOnOtherStorage(t *testing.T) {
	alone := inTurn(func(r *recording.Recording) { r.Members = r.Members[2:] },
		answer("leader", 200, `{"ha_enabled": false, "is_self": false, "leader_address": ""}`))
	noRaft := answer("autopilot", 400, "{}")
	play(t, "vault", map[string]incident{
		"one server on files":   {inTurn(noToken, alone), ""},
		"the same with a token": {inTurn(alone, noRaft), ""},
		"the same, sealed": {inTurn(alone, reword("health", `"sealed":false`, `"sealed":true`)),
			"vault-2: it is sealed"},
		"on Consul": {inTurn(reword("leader", `"raft_`, `"other_`), noRaft), ""},
	})
}

func TestVaultEnterpriseUpgradeMigration(t *testing.T) {
	const switchOff = "run vault operator raft autopilot set-config -disable-upgrade-migration=true"
	migration := func(status string) func(*recording.Recording) {
		return reword("autopilot", `"data":{`, `"data":{"upgrade_info":{"status":"`+status+`"},`)
	}
	enterprise := reword("health", `"2.0.1"`, `"2.0.1+ent"`)
	upgraded := reword("health", `"2.0.1`, `"2.0.2`, "vault-0")
	play(t, "vault", map[string]incident{
		"switched off": {inTurn(enterprise, upgraded, migration("disabled")), ""},
		"at rest":      {migration("idle"), "alarm: autopilot would take votes away in an upgrade in place; " + switchOff},
		"under way": {migration("await-new-voters"),
			"hold: autopilot is moving votes from one version to another; " + switchOff},
		"ended": {migration("await-server-removal"), ""},
		"unseen": {inTurn(noToken, enterprise, upgraded),
			"hold: versions differ, and with no token nothing shows whether autopilot has taken votes away; give the driver a token"},
		"one version":       {inTurn(noToken, enterprise), ""},
		"the free editions": {inTurn(noToken, upgraded), ""},
	})
}
