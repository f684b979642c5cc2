import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given, settings, strategies as st

from tutti_simulators import geodesy


@settings(max_examples=400)
@given(st.floats(-89.9, 89.9), st.floats(-180, 180), st.floats(0, 360), st.floats(1, 2500) | st.floats(1, 1e6))
def test_ways_agree_with_exact_geodesics_to_a_centimetre(lat, lon, bearing_deg, distance_m):
    exact = Geodesic.WGS84.Direct(lat, lon, bearing_deg, distance_m)
    end = geodesy.destination(lat, lon, bearing_deg, distance_m)
    assert Geodesic.WGS84.Inverse(*end, exact["lat2"], exact["lon2"])["s12"] < 0.01
    found_m, found_deg = geodesy.course(lat, lon, exact["lat2"], exact["lon2"])
    places = lat, lon, exact["lat2"], exact["lon2"]
    assert (geodesy.distance(*places), geodesy.bearing(*places)) == (found_m, found_deg)
    assert found_m == pytest.approx(distance_m, abs=0.01)
    assert geodesy.turn_between(found_deg, bearing_deg) == pytest.approx(0, abs=0.001)
