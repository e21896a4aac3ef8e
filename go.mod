module github.com/belfry/belfry

go 1.26.0
