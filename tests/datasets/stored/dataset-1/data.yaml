train: images/train
val: images/val
test: images/test
names:
  0: filament
asbuilt:
  schema: 1
  version: 0.1.0
  task: filaments
  synthetic: true
  count: 2
  seed: 4
  renderer: fast
  size: 32
  extras:
  - depth
  - cameras
  toolpaths: []
  backgrounds: 0
  recipe:
    wall:
      layer_height_mm:
      - 5
      - 40
      layers:
      - 1
      - 23
      length:
      - 14
      - 32
      width:
      - 1.3
      - 3.2
      bow:
      - -0.5
      - 1.2
      ripple:
      - 0
      - 0.8
      lean: 0.04
      helix_chance: 0
      helix_radius:
      - 4
      - 16
      cast_chance: 0.05
      flat_chance: 0.35
      groove:
      - 0.1
      - 0.55
      flat_groove:
      - 0.035
      - 0.25
      squareness:
      - 1.1
      - 3.2
      flat_squareness:
      - 3.5
      - 10
      droop:
      - -0.08
      - 0.22
      scatter:
      - 0.03
      - 0.3
      high_start_chance: 0.2
      high_start:
      - 0.1
      - 1.6
      steady_chance: 0.55
      steady_wobble:
      - 0.01
      - 0.08
      wobble:
      - 0.08
      - 0.3
      wavelength:
      - 5
      - 25
      sway:
      - 0.02
      - 0.2
      flat_sway:
      - 0.005
      - 0.05
      lumps:
      - 0.002
      - 0.012
      coarse_chance: 0.12
      coarse_lumps:
      - 0.01
      - 0.04
    flaws:
      fused_chance: 0.45
      fused:
      - 0.05
      - 0.45
      glint_chance: 0.35
      glint:
      - 0.2
      - 0.8
      gap_chance: 0.15
      flat_gap_chance: 0.6
      gap:
      - 0.02
      - 0.2
      tearing_chance: 0.4
      tearing:
      - 0.05
      - 1.5
      breaks_chance: 0.15
      breaks:
      - 0.05
      - 0.25
    material:
      saturation:
      - 0.03
      - 0.06
      - 0.12
      - 0.3
      warmth: 0
      wet_chance: 0.5
      wet_roughness:
      - 0.2
      - 0.45
      dry_roughness:
      - 0.45
      - 0.9
      grain:
      - 0.02
      - 0.11
      bump:
      - 0.06
      - 0.5
      mottle:
      - 0.02
      - 0.2
      variety:
      - 0.05
      - 0.5
    scene:
      printing_chance: 0.5
      top_view_chance: 0
      crates:
      - 0
      - 3
      heap_chance: 0.35
      rod_chance: 0.12
      sky:
      - 0.02
      - 0.1
      - 0.3
      - 0.8
      second_sun:
      - 0.1
      - 0.7
      sun_azimuth_deg:
      - -72
      - 72
      sun_elevation_deg:
      - 0
      - 68
      sun_softness:
      - 0.03
      - 0.7
      sun_tint: 0.12
    camera:
      layers_in_frame:
      - 2.6
      - 25
      distance:
      - 1.2
      - 5
      turn_deg: 24
      tilt_deg: 13
      roll_rad: 0.08
    scan:
      share: 0.25
      cut_out_chance: 0.7
      density:
      - 0.3
      - 1
      noise:
      - 0.004
      - 0.07
      strays:
      - 0
      - 0
      - 0.004
      colour_chance: 0.2
    photo:
      exposure:
      - 0.15
      - 0.9
      uneven_light:
      - 0
      - 0.6
      softness_px:
      - 0.4
      - 0.9
      background_blur_chance: 0.65
      background_blur_px:
      - 1.5
      - 6
      depth_of_field_chance: 0
      depth_of_field_px:
      - 0.7
      - 3
      smear_chance: 0.3
      smear_px:
      - 1
      - 2.5
      gamma:
      - 1.3
      - 2.4
      noise:
      - 0
      - 2.5
  id: 71f817464c2c2c86
