// Command belfry-scheduler is Belfry's scheduler role.
package main

import "github.com/belfry/belfry/sdk/host"

func main() { host.MainScheduler() }
