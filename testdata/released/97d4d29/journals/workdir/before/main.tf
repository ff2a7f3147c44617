terraform {
  backend "http" {
    address        = "http://http.test/app"
    lock_address   = "http://http.test/app"
    unlock_address = "http://http.test/app"
    username       = "me"
    password       = "made-up"
  }
}
