//! How much water a plant needs today.

pub struct Plant {
    pub name: &'static str,
    /// The soil moisture that it likes, in percent.
    pub ideal_moisture: u32,
    pub pot_litres: u32,
    pub is_outdoors: bool,
}

pub const GARDEN: [Plant; 3] = [
    Plant { name: "tomato", ideal_moisture: 60, pot_litres: 10, is_outdoors: true },
    Plant { name: "thyme", ideal_moisture: 30, pot_litres: 2, is_outdoors: true },
    Plant { name: "fern", ideal_moisture: 70, pot_litres: 3, is_outdoors: false },
];

pub fn find(name: &str) -> Option<&'static Plant> {
    GARDEN.iter().find(|plant| plant.name == name)
}

impl Plant {
    /// Millilitres to give, from the soil's moisture in percent and last night's rain in millimetres.
    pub fn dose(&self, moisture: u32, rain: u32) -> u32 {
        let thirst = self.ideal_moisture.saturating_sub(moisture) * self.pot_litres * 2;
        let caught = if self.is_outdoors { rain.saturating_mul(self.pot_litres * 5) } else { 0 };
        thirst.saturating_sub(caught)
    }
}
