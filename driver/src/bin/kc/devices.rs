//! `kc devices`: what can run kernels here.

use std::fmt::Write;

use kc::runtime::vulkan::{self, DeviceInfo, DeviceKind};
use kc::{DeviceReport, Error};
use serde_json::json;

use crate::args::OutputFormat;
use crate::console;

fn class(device: &DeviceInfo) -> &'static str {
    match device.kind {
        DeviceKind::Discrete => "discrete GPU",
        DeviceKind::Integrated => "integrated GPU",
        DeviceKind::Virtual => "virtual GPU",
        DeviceKind::Software => "software driver",
        DeviceKind::CompileOnly => "compile-only driver",
    }
}

fn features(device: &DeviceInfo) -> Vec<String> {
    device.target.features.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect()
}

pub fn list(format: OutputFormat) -> Result<(), Error> {
    let found = vulkan::devices();
    let devices = found.as_deref().unwrap_or_default();
    let has_gpu =
        devices.iter().any(|device| device.unusable.is_none() && device.kind < DeviceKind::Software);
    let no_gpu = (!has_gpu).then(|| found.as_ref().err().unwrap_or(&vulkan::Error::NoHardware).to_string());
    let own = [DeviceReport::cpu(), DeviceReport::interpreter()];
    if format == OutputFormat::Json {
        let describe = |it: &DeviceInfo| {
            json!({
                "device": format!("vulkan:{}", it.index), "kind": "vulkan", "name": it.name, "class": class(it),
                "driver": it.driver, "memory_bytes": it.memory_bytes, "subgroup_size": it.target.subgroup_size,
                "features": features(it), "limits": it.target.limits, "unusable": it.unusable,
            })
        };
        let own = own.iter().map(|it| json!({"device": it.kind, "kind": it.kind, "name": it.name}));
        return console::print_json(
            &json!({"devices": devices.iter().map(describe).chain(own).collect::<Vec<_>>(), "no_gpu": no_gpu}),
        );
    }
    let mut text = String::new();
    for device in devices {
        let ([major, minor], target) = (device.api_version, &device.target);
        let subgroups = target.subgroup_size.map_or(String::new(), |size| format!(", subgroups of {size}"));
        _ = writeln!(text, "vulkan:{}  {} ({})", device.index, device.name, class(device));
        _ = writeln!(text, "          {}, Vulkan {major}.{minor}", device.driver);
        _ = match device.unusable {
            Some(why) => writeln!(text, "          cannot run kernels: {why}"),
            None => writeln!(
                text,
                "          {} MiB, {} KiB shared{subgroups}\n          {}",
                device.memory_bytes >> 20,
                target.limits.shared_bytes >> 10,
                features(device).join(" ")
            ),
        };
    }
    for device in own {
        _ = writeln!(text, "{:<10}{}", device.kind, device.name);
    }
    if let Some(why) = no_gpu {
        _ = writeln!(
            text,
            "\nThere is no GPU, so `--device auto` uses the CPU: {why}.\nFor a GPU, {}.",
            kc::INSTALL_ADVICE
        );
    }
    console::print(text)
}
