// Package crd reads the CustomResourceDefinitions that the generators pass between them.
package crd

import (
	"errors"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Read reads a stream of YAML documents.
func Read(in io.Reader) (crds []apiextensionsv1.CustomResourceDefinition, err error) {
	decoder := yaml.NewYAMLToJSONDecoder(in)
	for {
		var next apiextensionsv1.CustomResourceDefinition
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return crds, nil
		} else if err != nil {
			return nil, err
		}
		crds = append(crds, next)
	}
}
