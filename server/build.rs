fn main() {
    // The page is compiled in, and `include_dir!` cannot tell cargo so itself.
    println!("cargo::rerun-if-changed=page");
}
