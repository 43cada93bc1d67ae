"""The page kit and the one visual style. It knows no study."""
