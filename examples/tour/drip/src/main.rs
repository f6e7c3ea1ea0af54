use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match dose(&arguments) {
        Some(0) => println!("skip"),
        Some(millilitres) => println!("{millilitres} ml"),
        None => {
            eprintln!("usage: drip tomato|thyme|fern MOISTURE_PERCENT RAIN_MM");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn dose(arguments: &[String]) -> Option<u32> {
    let [name, moisture, rain] = arguments else { return None };
    Some(drip::find(name)?.dose(moisture.parse().ok()?, rain.parse().ok()?))
}
