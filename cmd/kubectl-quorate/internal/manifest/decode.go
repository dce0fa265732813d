package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// Decode reads an object strictly, and lists every field that is unknown, repeated,
// of the wrong type or changed by a YAML tag. The result is nil if a type is wrong.
func Decode[T any](o *Object) (*T, []error) {
	typed, errs := DecodeFields[T](o.Object, nil)
	return typed, append(errs, o.faults...)
}

// DecodeFields is Decode for fields that stand at the given path.
func DecodeFields[T any](fields map[string]any, path *field.Path) (*T, []error) {
	typed, unknown, err := decode[T](fields)
	if err != nil {
		return nil, locate[T](fields, path, func(whole any) any { return whole })
	}
	for i, err := range unknown {
		if named, ok := errors.AsType[kjson.FieldError](err); ok {
			unknown[i] = fmt.Errorf("%s: unknown field; check its spelling and indentation", path.Child(named.FieldPath()))
		}
	}
	return typed, unknown
}

func decode[T any](value any) (typed *T, unknown []error, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	// Such a string is harmless as, say, a commit's hash. Only decoding shows whether it stands for a quantity.
	if outsizedQuantity.Match(data) {
		_, err := kjson.UnmarshalStrict(outsizedQuantity.ReplaceAllLiteral(data, []byte(`"outsized"`)), new(T))
		if errors.Is(err, resource.ErrFormatWrong) {
			return nil, nil, errOutsizedQuantity
		} else if err != nil {
			return nil, nil, err
		}
	}
	typed = new(T)
	unknown, err = kjson.UnmarshalStrict(data, typed, kjson.DisallowUnknownFields)
	return typed, unknown, err
}

// locate finds the values that do not decode by trying each alone, in its place.
// A decoder stops at the first, and does not say where a bad quantity stands.
func locate[T any](value any, path *field.Path, place func(any) any) []error {
	fails := func(value any) error {
		_, _, err := decode[T](place(value))
		return err
	}
	err := fails(value)
	if err == nil {
		return nil
	}
	var errs []error
	if fields, ok := value.(map[string]any); ok && fails(map[string]any{}) == nil {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if len(errs) < maxFaults {
				placeField := func(v any) any { return place(map[string]any{key: v}) }
				errs = append(errs, locate[T](fields[key], path.Child(key), placeField)...)
			}
		}
	} else if items, ok := value.([]any); ok && fails([]any{}) == nil {
		for i, item := range items {
			if len(errs) < maxFaults {
				errs = append(errs, locate[T](item, path.Index(i), func(v any) any { return place([]any{v}) })...)
			}
		}
	}
	if len(errs) > 0 {
		return errs
	}
	return []error{field.Invalid(path, value, wayOut(err))}
}

func wayOut(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	kind := wrong.Type.Kind().String()
	switch {
	case kind == "string":
		return "it must be a string; put it in quotes"
	case kind == "slice":
		return "it must be a list"
	case kind == "struct" || kind == "map":
		return "it must be a mapping"
	case strings.HasPrefix(kind, "int"):
		return "it must be a whole number that fits an " + kind
	default:
		return "it must be a " + kind
	}
}
