variable "cidr" {
  type = string
}

resource "aws_vpc" "main" {
  cidr_block = var.cidr
}

resource "aws_eip" "nat" {
  vpc = true
}

output "nat" {
  value = aws_eip.nat
}
