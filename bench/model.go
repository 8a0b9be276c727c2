package main

import (
	"net/http"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// modelEnv is a recipe whose one model has these keys. The transport may be nil.
func modelEnv(keys string, transport http.RoundTripper) (env reward.Env, done func(), _ error) {
	var config llm.Config
	node, err := settings.Parse([]byte(keys))
	if err == nil {
		err = node.Decode(&config)
	}
	if err != nil {
		return env, nil, err
	}
	m, err := llm.New("m", config, llm.Options{Transport: transport})
	env.Model = func(string) (*llm.Model, error) { return m, nil }
	return env, func() { m.Close() }, err
}

const scriptedKeys = "{url: 'http://mock/v1', model: mock}"

// scriptedEnv is a recipe whose one model is a script, reached without a network.
func scriptedEnv(script func(*mock.Request) mock.Reply) (env reward.Env, done func(), _ error) {
	return modelEnv(scriptedKeys, &mock.Server{Script: script})
}
