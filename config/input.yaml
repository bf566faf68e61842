input:
  columns:
    x: null
    y: null
    z: null
    tx: null
    ty: null
    chi2: null
    brick: null
    shower: null
    signal: null
  length_unit: um
  slope_unit: slope
  table: null
  fedra:
    cut: "s.eW>13 && eCHI2P<2.5 && eN1<=1 && eN2<=1 && s1.eFlag>=0 && s2.eFlag>=0"
    alignment: auto
    version: null
  cbmsim:
    min_momentum: 0.03
    max_slope: 1.0
    min_shower_energy: 0.5
