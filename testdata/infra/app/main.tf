terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 5.0"
    }
  }
}

provider "aws" {
  region = "us-east-1"
}

module "net" {
  source = "../modules/net"
  cidr   = "10.1.0.0/16"
}

resource "aws_launch_template" "worker" {
  name          = "worker"
  instance_type = "m5.large"

  elastic_inference_accelerator {
    type = "eia1.medium"
  }
}
