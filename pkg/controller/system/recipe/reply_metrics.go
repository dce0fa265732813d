package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A server may have megabytes of metrics, of which a recipe reads a few. So the text is only
// indexed by name, and a metric's lines go to Prometheus' parser when an expression reads it.
const (
	maxMetrics = 100_000
	// maxMetricBytes is for all the lines of one name.
	maxMetricBytes = 1 << 20
	// maxLabels is for one line, since the parser compares each label with those before it.
	maxLabels = 64
	// These are about the bytes that the index takes for a name and for a run of lines,
	// and that a sample and a label take once parsed.
	nameWeight, runWeight, sampleWeight, labelWeight = 160, 16, 600, 100
)

var errNotMetrics = errors.New("the reply is not in Prometheus' text format")

// replyMetrics is a text in Prometheus' format, as CEL's values.
type replyMetrics struct {
	text    string
	reserve func(bytes int) error
}

// metric is the lines of one name. Those of a histogram have three names, as they are written.
type metric struct {
	runs []span
	// samples is nil until an expression reads them.
	samples ref.Val
}

var sampleName = regexp.MustCompile(`^([a-zA-Z_:][\w:]*)[ \t{]`)

// openMetrics gives a map from each name to its samples.
func openMetrics(text string, reserve func(bytes int) error) (ref.Val, error) {
	byName := map[string]*metric{}
	weight := 0
	var end uint32
	for line := range strings.Lines(text) {
		at := span{end, end + uint32(len(line))}
		end = at.end
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		found := sampleName.FindStringSubmatch(line)
		if found == nil {
			return nil, errNotMetrics
		}
		m := byName[found[1]]
		if m == nil {
			if len(byName) == maxMetrics {
				return nil, fmt.Errorf("the reply has more than %d metrics", maxMetrics)
			}
			m = &metric{}
			byName[found[1]] = m
			weight += nameWeight
		}
		if last := len(m.runs) - 1; last >= 0 && m.runs[last].end == at.start {
			m.runs[last].end = at.end
		} else {
			m.runs = append(m.runs, at)
			weight += runWeight
		}
	}
	if err := reserve(weight); err != nil {
		return nil, err
	}
	return types.NewDynamicMap(replyMetrics{text, reserve}, byName), nil
}

// NativeToValue implements [types.Adapter], through which CEL's map opens a metric.
func (r replyMetrics) NativeToValue(native any) ref.Val {
	m, isMetric := native.(*metric)
	if !isMetric {
		return valueOf(native)
	}
	if m.samples == nil {
		var err error
		if m.samples, err = r.parse(m); err != nil {
			m.samples = types.WrapErr(unreadable{err})
		}
	}
	return m.samples
}

// linesOf gives a metric's lines as the parser wants them, and about the memory that its samples take.
func (r replyMetrics) linesOf(m *metric) (text string, weight int, _ error) {
	var lines strings.Builder
	for _, run := range m.runs {
		for line := range strings.Lines(r.text[run.start:run.end]) {
			if lines.Len()+len(line) > maxMetricBytes {
				return "", 0, fmt.Errorf("the lines of the metric take over %d MiB", maxMetricBytes>>20)
			}
			labels := quotedTexts(line)
			if labels > maxLabels {
				return "", 0, fmt.Errorf("a sample has more than %d labels", maxLabels)
			}
			weight += sampleWeight + labels*labelWeight + len(line)
			lines.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	return lines.String(), weight, nil
}

func quotedTexts(line string) (count int) {
	for i := 0; i < len(line); i++ {
		if line[i] == '"' {
			i = endOfString(line, i) - 1
			count++
		}
	}
	return count
}

func (r replyMetrics) parse(m *metric) (ref.Val, error) {
	lines, weight, err := r.linesOf(m)
	if err == nil {
		err = r.reserve(weight)
	}
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(lines))
	if err != nil {
		return nil, errNotMetrics // The parser's own error quotes the text.
	}
	var samples []ref.Val
	for _, family := range families {
		for _, sample := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range sample.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			// The parser has been given no TYPE line, so every sample is untyped.
			value := types.Double(sample.GetUntyped().GetValue())
			samples = append(samples, valueOf(map[string]ref.Val{"labels": valueOf(labels), "value": value}))
		}
	}
	return types.NewRefValList(types.DefaultTypeAdapter, samples), nil
}
