"""The modules `std::web/...`."""
