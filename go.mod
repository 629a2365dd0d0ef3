module latflow

go 1.26
