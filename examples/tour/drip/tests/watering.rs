fn dose(name: &str, moisture: u32, rain: u32) -> u32 {
    drip::find(name).unwrap().dose(moisture, rain)
}

#[test]
fn dry_soil_is_topped_up() {
    assert_eq!(dose("tomato", 20, 0), 800);
}

#[test]
fn wet_soil_gets_nothing() {
    assert_eq!(dose("thyme", 45, 0), 0);
}

#[test]
fn drizzle_counts_towards_the_dose() {
    assert_eq!(dose("tomato", 20, 2), 700);
}

#[test]
fn indoor_plants_are_watered_whatever_the_weather() {
    assert_eq!(dose("fern", 20, 12), 300);
}
