// Command belfry-worker is Belfry's worker role.
package main

import "github.com/belfry/belfry/sdk/host"

func main() { host.MainWorker() }
