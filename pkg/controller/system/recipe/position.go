package recipe

import (
	"context"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

func (c *compiler) positionStage(at *field.Path) {
	p := c.Position
	c.stage = []string{varSelf, varAuthenticated}
	c.required(at.Child("knowsLeader"), p.KnowsLeader, cel.BoolType)
	c.optional(at.Child("empty"), p.Empty, cel.BoolType)
	c.optional(at.Child("cluster"), p.Cluster, cel.StringType)
	c.optional(at.Child("term"), p.Term, cel.IntType)
	c.required(at.Child("index"), p.Index, cel.IntType)
}

// Inspect works out the position of one running member. The recipe must have that part.
func (s *Session) Inspect(ctx context.Context, m driver.Peer) (driver.Position, *Failure) {
	s.working.Lock()
	defer s.working.Unlock()
	stage := s.Recipe.Position
	said := s.converse(ctx, m)
	in := said.scope()
	position := driver.Position{KnowsLeader: in.isTrue(stage.KnowsLeader), Empty: in.isTrue(stage.Empty)}
	if !position.Empty {
		position.Cluster = string(as[types.String](in, stage.Cluster))
		position.Term = int64(as[types.Int](in, stage.Term))
		if index := int64(as[types.Int](in, stage.Index)); index >= 0 {
			position.Index = &index
		}
	}
	if said.failure != nil {
		return driver.Position{}, said.failure
	}
	return position, nil
}
