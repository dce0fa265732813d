package system

import (
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/settings"
)

// Value is the first of some options that is set, with the known variables put in, or "". A name that begins with a
// dash is a flag. Any other is a variable, or else a setting of the configuration, which the script may write.
func (e *Evidence) Value(names ...string) string {
	for _, name := range names {
		if value := e.written(name); value != "" {
			return e.expand(value)
		}
	}
	return ""
}

// written is one option as it stands, with no variable put in.
func (e *Evidence) written(name string) string {
	if strings.HasPrefix(name, "-") {
		value, _ := e.afterWord(name)
		return value
	}
	if value, found := e.LookupEnv(name); found {
		return value
	}
	if value, found := e.scriptedProperties().Lookup(name); found {
		return value
	}
	value, _ := e.Settings().Lookup(name)
	return value
}

// On reports whether the first of some options that is set says yes. A flag with no value does.
func (e *Evidence) On(names ...string) bool {
	for _, name := range names {
		if value := e.Value(name); value != "" {
			return slices.Contains([]string{"1", "on", "true", "yes"}, strings.ToLower(value))
		}
		if _, given := e.afterWord(name); given && strings.HasPrefix(name, "-") {
			return true
		}
	}
	return false
}

// Off reports whether an option is set, and says no.
func (e *Evidence) Off(names ...string) bool {
	return e.Value(names...) != "" && !e.On(names...)
}

// Port is the port in the first of some options that has one, alone or in an address. It is 0 if none has.
func (e *Evidence) Port(names ...string) int32 {
	for _, name := range names {
		if port := PortOf(e.Value(name)); port != 0 {
			return port
		}
	}
	return 0
}

// PortOf reads a port, or takes it from the end of an address. It is 0 for anything else.
func PortOf(address string) int32 {
	address = strings.TrimSuffix(address, "/")
	port, err := strconv.ParseUint(address[strings.LastIndex(address, ":")+1:], 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// NamedPort is the port that the container declares under one of the names, or 0.
func (e *Evidence) NamedPort(names ...string) int32 {
	for _, port := range e.Container.Ports {
		if slices.Contains(names, port.Name) {
			return port.ContainerPort
		}
	}
	return 0
}

// Settings are those of all the container's configuration files, and of the variables that hold a whole configuration.
// There are none if the configuration is unseen.
func (e *Evidence) Settings() (all settings.Settings) {
	for _, file := range e.Files() {
		all = append(all, file.settings...)
	}
	for _, v := range e.Container.Env {
		if strings.HasSuffix(v.Name, "_CONFIG") || strings.HasSuffix(v.Name, "_CONFIGURATION") {
			all = append(all, settings.OfText(v.Value)...)
		}
	}
	return all
}
