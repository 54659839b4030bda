pub mod fixture {}
