"""The viewer: Qt, and nothing but presentation. It installs as `brainmri_app`."""
