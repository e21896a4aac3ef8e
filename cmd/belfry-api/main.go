// Command belfry-api is Belfry's api role.
package main

import "github.com/belfry/belfry/sdk/host"

func main() { host.MainAPI() }
