package main

import "example.com/startup/tables"

func main() { println(tables.Size) }
