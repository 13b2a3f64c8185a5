pub const SAMPLES: &[super::Sample] = &[];
