//! CMake, with CTest.

use anyhow::Result;
use regex::Regex;

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["CMakeLists.txt"]) else { return Ok(None) };
    let source = survey.text(manifest)?;
    // CTest finds no tests unless the top folder enables them.
    if !Regex::new(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)")?.is_match(&source) {
        return Ok(None);
    }
    // Such as BUILD_TESTING, FMT_TEST or JSON_BuildTests, and not FMT_CUDA_TEST.
    let switch = Regex::new(
        r"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*((?:[a-z0-9]+_|(?:\w+_)?(?:build|enable|with)_?)?(?:unit_?)?test(?:s|ing)?)\s",
    )?;
    let switches: String =
        switch.captures_iter(&source).map(|option| format!(" -D{}=ON", &option[1])).collect();
    // `BUILD` is Bazel's, and some file systems ignore case.
    let is_taken = survey.has_like("build/", "") || survey.first_of(["build", "BUILD"]).is_some();
    let folder = if is_taken { "cmake-build" } else { "build" };
    let command = format!(
        "cmake -S . -B {folder}{switches} && cmake --build {folder} --parallel $(getconf _NPROCESSORS_ONLN) \
         && ctest --test-dir {folder} --output-on-failure --no-tests=error"
    );
    Ok(Some(Stack::tested_by(command, manifest)))
}
