terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

provider "aws" {
  region = "us-east-1"
}

module "net" {
  source = "../modules/net"
  cidr   = "10.2.0.0/16"
}

output "nat_is_in_vpc" {
  value = module.net.nat.vpc
}
